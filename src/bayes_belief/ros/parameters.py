"""The configuration as ROS parameters."""

import re
from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter

from bayes_belief.config.load import each_setting, make_config
from bayes_belief.config.parameter_file import own_parameters, read_parameters
from bayes_belief.errors import InputError
from bayes_belief.settings.common import Config
from bayes_belief.tracker import Tracker

_SIM_TIME = "use_sim_time"
_DECLARED_BY_RCLPY = (_SIM_TIME, "start_type_description_service")


def take_parameter_files(words: Sequence[str]) -> tuple[list[Path], list[str]]:
    """Split `--params-file F` off ROS's arguments.

    The files are read by the code that a replay uses, so that they mean the same to both.
    """
    files, rest, remaining = [], [], iter(words)
    for word in remaining:
        if word != "--params-file":
            rest.append(word)
        elif file := next(remaining, None):
            files.append(Path(file))
    return files, rest


def read_config(node: Any, files: Sequence[Path], ros_args: Sequence[str]) -> Config:
    """Merge the files in order, then `-p` arguments, which the node has declared automatically."""
    given: dict[str, Any] = {}
    folder = Path()
    for file in files:
        parameters = read_parameters(file, node.get_fully_qualified_name())
        if any(key.lower().startswith("beliefs.") for key in parameters):
            folder = file.parent
        given |= parameters
    arguments = {name: _plain(each.value) for name, each in node.get_parameters_by_prefix("").items()}
    for name in arguments.keys() - _DECLARED_BY_RCLPY:
        node.undeclare_parameter(name)
    if not any(re.match(rf"({node.get_name()}:)?{_SIM_TIME}:=", word) for word in ros_args):
        del arguments[_SIM_TIME]  # it is only rclpy's default
    given |= own_parameters(arguments)  # launch's SetParameter gives one `-p` to every node
    if not files and not any(key.startswith("beliefs.") for key in given):
        raise InputError("no configuration; give --config FILE, or --ros-args --params-file FILE")
    return make_config(given, folder)


def declare_parameters(node: Any, tracker: Tracker, qos_overrides: Mapping[str, Any]) -> None:
    """Declare the settings that have a value or can be given one, and pass changes to the tracker.

    What a source leaves out may be learnt or derived, so it has no value here. `ros2 param dump` then
    writes a file that means the same.
    """
    given = {key.lower() for key in tracker.config.given}
    declarations = [(key, value, ParameterDescriptor(read_only=True)) for key, value in qos_overrides.items()]
    for key, declared, value in each_setting(tracker.config):
        if key == _SIM_TIME:
            node.set_parameters([Parameter(key, value=value)])
            continue
        description = declared.meaning
        if key.startswith("sources.") and key.lower() not in given and value is not None:
            description, value = f"{description} While unset it is {value}, or is learnt.", None
        if value in (None, ()) and not declared.live:
            continue
        descriptor = ParameterDescriptor(
            description=description,
            additional_constraints=declared.bounds or ", ".join(declared.choices),
            read_only=not declared.live,
            dynamic_typing=True,  # so that `memory 5` is as good as `memory 5.0`
        )
        declarations.append((key, list(value) or None if isinstance(value, tuple) else value, descriptor))
    node.declare_parameters("", declarations, ignore_override=True)

    def change(parameters: list[Any]) -> Any:
        changes = {each.name: _plain(each.value) for each in parameters if each.name != _SIM_TIME}
        if "None" in changes.values():  # what `ros2 param load` makes of a dump's null
            return SetParametersResult(successful=False, reason="no value was given, so it stays as it is")
        try:
            tracker.change(changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(change)


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, array) else value
