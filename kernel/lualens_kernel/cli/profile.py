"""`lualens run --profile FILE`."""

import sys
from collections.abc import Callable
from pathlib import Path

from lualens.gc.heap import State
from lualens.observe.costs import Costs, Measure, read_costs
from lualens.stdlib import files
from lualens.vm.counting import counting
from lualens_kernel.errors import UsageError
from lualens_kernel.export import formats
from lualens_kernel.files import check_destination, write_files
from lualens_kernel.render.errors import DrawingError
from lualens_kernel.views.picture import Picture

_FILES_LINES = 1000  # of source: a file has more room than a notebook


def run_profiled(vm: State, name: str, run: Callable[[], int]) -> int:
    """However the script ends, its profile is written. Gives the exit status."""
    status = 0
    try:
        path = Path(name).absolute()  # The script may change the working folder.
        format_name = path.suffix.lower().removeprefix(".")
        empty = Picture.of("profile", Costs(Measure.INSTRUCTIONS, (), (), ()))
        formats.check(empty, format_name)
        check_destination(path)
        with counting(vm) as profile:
            status = run()
        files.flush_all()
        picture = Picture.of("profile", read_costs(vm, profile, most_lines=_FILES_LINES))
        write_files([(path, formats.render(picture, format_name))])
    except (UsageError, DrawingError, OSError) as error:
        print(f"lualens: --profile {name}: {error}", file=sys.stderr)
        return status or 1
    except KeyboardInterrupt:
        print(f"lualens: --profile {name}: interrupted before it was written", file=sys.stderr)
        return status or 1
    return status
