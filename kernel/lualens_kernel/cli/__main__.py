"""`python -m lualens_kernel.cli`."""

import sys

from lualens_kernel.cli import main

sys.exit(main())
