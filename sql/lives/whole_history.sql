-- All the rows of bridged() for the nodes in a table, which is given by its name. A macro finds a name among its
-- caller's CTEs, so the search for absences reads only these nodes.
create macro whole_history(history_table, nodes_table) as table
with nodes_history as not materialized (
    from main.nodes_history semi join query_table(nodes_table) using (cluster, node_uid)
)

from bridged(history_table, timestamptz '0001-01-02 00:00:00Z', timestamptz '9999-01-01 00:00:00Z')
semi join query_table(nodes_table) using (cluster, node_uid)
