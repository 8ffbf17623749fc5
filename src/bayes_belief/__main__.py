"""`python -m bayes_belief` is `bayes-belief`."""

from bayes_belief.cli.main import main

raise SystemExit(main())
