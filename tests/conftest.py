import signal
import sys

import pytest

pytest.register_assert_rewrite("support")
# The corpus beside the checkout is not ours to leave caches in.
sys.dont_write_bytecode = True
# A job started in the background inherits an ignored Ctrl-C, which some tests press.
signal.signal(signal.SIGINT, signal.default_int_handler)
