"""Tells which server or agent a listing speaks for, so that `record` leaves the others alone."""

from collections.abc import Iterable, Sequence

from ..discover import sites
from ..discover.flow.records import Server, Site
from ..evaluate.names import Names
from ..evaluate.scopes import Binding, ProgramPoint
from ..live.comparison import Entry, listed_entry
from ..live.listings.listed_tool import Listing
from ..source import nodes
from ..source.walk import reachable, walk


class ListedServers:
    """The project's servers and agents, and which of them each listing is of, if any."""

    def __init__(self, servers: Sequence[Server], listings: Sequence[Listing]) -> None:
        self._servers = servers
        entries: list[Entry] = [
            {
                "source": e.source,
                "kind": e.kind,
                "tools": {t.prefix + t.name: t.key for t in e.tools},
            }
            for e in servers
        ]
        found = (listed_entry(entries, each) for each in listings)
        # Any listing of tools is taken for that of a project's only server.
        lone = servers[0] if len(servers) == len(listings) == 1 else None
        self.listed = [servers[entries.index(each)] if each else lone for each in found]
        self.unlisted = self.others(*self.listed)

    def others(self, *listed: Server | None) -> list[Server]:
        """Return those that are neither one of these nor a part of one."""
        own = list(filter(None, listed))
        return [each for each in self._servers if not any(_is_part(each, e) for e in own)]

    def keys_elsewhere(self, *listed: Server | None) -> set[str]:
        """Return the keys of the tools that any other offers."""
        # A program may add tools of its own to a server that it imports.
        return keys_of(self.others(*listed)) | keys_of(self._servers) - keys_of(listed)

    def unlisted_at(self, names: Names, site: Site) -> list[Server]:
        """Return the servers that a call is for, if source shows that and none was listed."""
        if not self.unlisted:
            return []
        made = [(each, sites.expression_at(names, each.site)[1]) for each in self._servers]
        found: list[Server] = []

        def onward(point: ProgramPoint) -> Iterable[ProgramPoint]:
            statement = sites.statement_at(point)
            held = _receivers(names, point)
            sources = {each.dotted for each in held}
            owners = [e for e, at in made if at.scope is point.scope and at.at == point.at] or [
                e for e in self._servers if _dotted(e) in sources
            ]
            found.extend(owners)
            is_value = not isinstance(statement, nodes.Definition)
            holder = (is_value and sites.assigned_at(point)) or next(iter(held), point.scope.owner)
            return [at for _, at in sites.uses_of(names, holder)] if holder and not owners else []

        reachable([sites.expression_at(names, site)[1]], onward)
        return found if all(each in self.unlisted for each in found) else []


def keys_of(servers: Iterable[Server | None]) -> set[str]:
    return {tool.key for each in servers if each for tool in each.tools}


def _dotted(server: Server) -> str:
    return server.source.replace(":", ".")


def _is_part(server: Server, whole: Server) -> bool:
    """Tell whether a server is mounted in another, or is the same one as some program has it."""
    name, whole_name = (_dotted(each).rpartition(".")[2] for each in (server, whole))
    return server.site in whole.mounts or (server.site, name) == (whole.site, whole_name)


def _receivers(names: Names, point: ProgramPoint) -> list[Binding]:
    """Return the variables that a statement may change: `a` in `a.add(b)`, `b` in `setup(b)`."""
    match statement := sites.statement_at(point):
        case nodes.Definition():
            parts = [*statement.decorators]
        case nodes.ExprStatement(nodes.Call(nodes.Attribute() as method)):
            parts = [method]
        case nodes.ExprStatement(call):
            parts = [call]
        case nodes.Assign([nodes.Attribute() as target]):
            parts = [target]
        case _:
            parts = []
    named = (e for e in walk(*parts) if isinstance(e, nodes.Name | nodes.Attribute))
    symbols = (names.symbol(each, point) for each in named)
    return [each for each in symbols if isinstance(each, Binding) and sites.value_of(each)]
