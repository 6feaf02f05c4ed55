"""Start the dashboard: `uv run app.py`. It takes the options of `ionsight serve`."""

import sys

from ionsight.cli import main

if __name__ == "__main__":
    main(["serve", *sys.argv[1:]], prog_name="ionsight")
