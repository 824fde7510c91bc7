"""What a well-behaved model would answer. Each module's `CAST` maps an answer type's name to a
function from a request to a reply."""

import importlib
import pkgutil

CAST = {
    name: part
    for module in pkgutil.iter_modules(__path__)
    for name, part in importlib.import_module(f"{__name__}.{module.name}").CAST.items()
}


def cast(**parts):
    """A script for the model server, with some parts played otherwise."""
    return lambda request: (CAST | parts)[request.wants](request)
