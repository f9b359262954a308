"""The tool through which a model searches a catalogue. `toolfreeze.search` supplies the search."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from ..runtime.marker import Injected, tool


@tool(read_only=True, open_world=False)
def tool_search(
    query: Annotated[str, Field(max_length=4000)],
    max_results: Annotated[int, Field(ge=1, le=50)] = 5,
    *,
    find_and_load: Injected[Callable[[str, int], str]],
) -> str:
    """Find and load more tools. Most are not shown until you search for them.

    Search before you decide that something cannot be done. A tool that is found stays loaded, and
    you can call it from your next turn.

    Args:
        query: Keywords for what the tool should do, or `select:name1,name2` for exact names.
        max_results: How many tools a keyword search may load.
    """
    return find_and_load(query, max_results)
