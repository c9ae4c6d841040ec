"""Starts the hook of `respscope run`, then imports the sitecustomize that this file shadows.

Every version of Python that the command starts runs this file, so it uses no newer syntax than 2.7.
"""

import os
import sys

if sys.hexversion >= 0x03070000 and os.environ.get("RESPSCOPE_RECORDS"):
    import respscope_hook

    respscope_hook.install_hook(os.environ["RESPSCOPE_RECORDS"])

sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
this_module = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    if getattr(error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, this_module)
