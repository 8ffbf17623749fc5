"""The labs' worlds and configurations are templates in this folder."""

import jinja2


def render(name: str, **values: object) -> str:
    loader = jinja2.PackageLoader("bayes_belief.lab", "")
    environment = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return environment.get_template(name).render(values)
