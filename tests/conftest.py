import sys

import pytest

pytest.register_assert_rewrite("support")
# The corpus beside the checkout is not ours to leave caches in.
sys.dont_write_bytecode = True
