"""The Python package, as ./dev python has it, against real servers."""
