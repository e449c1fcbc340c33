"""The copy's tables, indexes, views, functions and comments. Only what the state lists is ever altered or dropped."""

from collections.abc import Iterator

from xxhash import xxh3_64_hexdigest

from nodeledger.errors import NodeledgerError
from nodeledger.package_data import statement
from nodeledger.postgres.contents import Relation
from nodeledger.postgres.database import Database
from nodeledger.postgres.state import Copied, State, objects_in
from nodeledger.postgres.values import KEY, Columns, postgres_type
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import identifier, literal

_REFUSE_PRUNED = "_refuse_pruned"


class Layout:
    def __init__(self, database: Database, state: State, objects: dict[str, list[str]]) -> None:
        self._database, self._state, self._objects, self._is_new = database, state, objects, not state.tables
        if foreign := [name for name in state.tables if KEY not in objects.get(name, [KEY])]:
            raise NodeledgerError(
                f"{database.name(foreign[0])} is not the table that sync made, so the schema is left alone. "
                "Rename it, or name another --schema."
            )

    def is_whole(self) -> bool:
        """False if someone has dropped a table, a column, a view or a function."""
        return all(
            copied.columns.keys() <= {*self._objects.get(name, ())}
            and all(each in self._objects for each in _made_over(name) if copied.views)
            for name, copied in self._state.tables.items()
        )

    def add_columns(self, wanted: dict[Relation, Columns]) -> bool:
        """To the tables that are there. That blocks their readers until the commit, so commit at once if it did."""
        has_added = False
        for relation, columns in wanted.items():
            if (copied := self._state.tables.get(relation.name)) and (had := self._objects.get(relation.name)):
                for name in (name for name in columns if name not in had):
                    self._alter(relation.name, f"add {identifier(name)} {postgres_type(columns[name])}")
                    copied.columns[name], copied.keyed_by, has_added = columns[name], "", True
        return has_added

    def prepare(self, relation: Relation, columns: Columns) -> bool:
        """Give a table these columns. True if it was created."""
        name, copied = relation.name, self._state.tables.get(relation.name)
        if copied and name in self._objects:
            for column in [column for column, kind in copied.columns.items() if columns.get(column) != kind]:
                self._drop_views(name, copied)
                copied.keyed_by = copied.comments = ""
                self._alter(name, f"drop if exists {identifier(column)}")
                if column in columns:
                    self._alter(name, f"add {identifier(column)} {postgres_type(columns[column])}")
            copied.columns = columns
            return False
        listed = ", ".join(f"{identifier(column)} {postgres_type(kind)}" for column, kind in columns.items())
        self._database.execute(f"create table {self._database.name(name)} ({listed}, {KEY} bytea not null)")
        self._state.tables[name] = Copied(columns, views=copied.views if copied else "")
        return True

    def index(self, relation: Relation, columns: Columns) -> None:
        """Text is indexed by its hash, because a B-tree refuses a long value."""
        table = relation.history
        texts = [table.key, *[table.name_column] * (table.root == table.name)] if table else ["node_uid"]
        indexes = [f"({identifier(name)})" for name in (relation.time, KEY if table else "") if name]
        indexes += [f"using hash ({identifier(name)})" for name in texts if name and name in columns]
        for index in indexes:
            self._database.execute(f"create index on {self._database.name(relation.name)} {index}")

    def finish(self, wanted: dict[Relation, Columns]) -> None:
        """Replacing a view blocks its readers, so this comes last."""
        database = self._database
        for name in self._state.tables.keys() - {relation.name for relation in wanted}:
            self._drop_views(name, self._state.tables.pop(name))
            database.execute(f"drop table if exists {database.name(name)}")
        if self._is_new or f"{_REFUSE_PRUNED}()" not in self._objects:
            body = statement("postgres/refuse_pruned").format(settings=database.name("settings"))
            database.execute(
                f"create function {database.name(_REFUSE_PRUNED)}(pruned_table text, moment timestamptz) "
                f"returns boolean language plpgsql stable parallel safe as {literal(body)}"
            )
        objects = objects_in(database)
        for relation, columns in wanted.items():
            copied = self._state.tables[relation.name]
            # A view can only gain columns at its end, as its table does.
            made = dict(self._views(relation, [name for name in objects[relation.name] if name in columns]))
            if made and ((digest := _digest(*made.values())) != copied.views or made.keys() - objects.keys()):
                for sql in made.values():
                    database.execute(f"create {'or replace' if copied.views else ''} {sql}")
                copied.views, copied.comments = digest, ""
            if (digest := _digest(comments := ";\n".join(self._comments(relation, columns)))) != copied.comments:
                database.execute(comments)
                copied.comments = digest

    def _views(self, relation: Relation, names: list[str]) -> Iterator[tuple[str, str]]:
        if not (relation.history or relation.by_the_clock):
            return
        qualified, view = self._database.name, relation.stored_as
        listed = ", ".join(
            f"{relation.by_the_clock[name]} as {name}" if name in relation.by_the_clock else identifier(name)
            for name in names
        )
        rows = f"{listed} from {qualified(relation.name)}"
        if not (table := relation.history):
            yield view, f"view {qualified(view)} as select {rows}"
            return
        is_known = f"{qualified(_REFUSE_PRUNED)}({literal(table.name)}, $1)"
        if table.role == "history":
            latest = f"select {rows} where valid_to is null"
            then = f"select {rows} where valid_from <= $1 and (valid_to is null or valid_to > $1) and {is_known}"
        else:
            key = f"cluster, {identifier(table.key)}"
            order = f"order by {key}, {catalog.latest_first(table)}, {KEY}"
            latest = f"select distinct on ({key}) {rows} {order}"
            then = f"select distinct on ({key}) {rows} where seen_at <= $1 and {is_known} {order}"
        yield view, f"view {qualified(view)} as {latest}"
        returns = f"returns setof {qualified(view)} language sql stable parallel safe"
        yield f"{view}_at()", f"function {qualified(f'{view}_at')}(moment timestamptz) {returns} as {literal(then)}"

    def _comments(self, relation: Relation, columns: Columns) -> Iterator[str]:
        qualified, docs, view = self._database.name, relation.column_docs(), relation.stored_as
        described = [("table", relation.name, relation.doc)]
        if table := relation.history:
            described.append(("view", view, f"{table.doc} The latest known state."))
            doc = f"The rows of {view} at a time."
            yield f"comment on function {qualified(f'{view}_at')}(timestamptz) is {literal(doc)}"
        elif relation.by_the_clock:
            described.append(("view", view, relation.doc))
        for kind, name, doc in described:
            yield f"comment on {kind} {qualified(name)} is {literal(doc)}"
            for column in columns:
                yield f"comment on column {qualified(name)}.{identifier(column)} is {literal(docs[column])}"
        yield f"comment on column {qualified(relation.name)}.{KEY} is 'How nodeledger sync finds the row again.'"

    def _alter(self, table: str, change: str) -> None:
        self._database.execute(f"alter table {self._database.name(table)} {change}")

    def _drop_views(self, table: str, copied: Copied) -> None:
        """With no cascade, so that a user's view which reads them is never lost."""
        for name in reversed(_made_over(table)) if copied.views else ():
            function = f"function if exists {self._database.name(name.removesuffix('()'))}(timestamptz)"
            self._database.execute(f"drop {function if '(' in name else f'view if exists {self._database.name(name)}'}")
        copied.views = ""


def _made_over(table: str) -> list[str]:
    """The view and the function of a table that has any, by the names of `objects_in`."""
    view = table.removesuffix("_history")
    return [table.removeprefix("_")] if view == table else [view, f"{view}_at()"]


def _digest(*statements: str) -> str:
    return xxh3_64_hexdigest("\n".join(statements).encode())
