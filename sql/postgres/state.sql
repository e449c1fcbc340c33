-- Makes the table in which a PostgreSQL copy says how far it has come.
create table {table} (warehouse text, commit bigint, committed_at timestamptz, synced_at timestamptz, state text);
insert into {table} default values;
comment on table {table} is 'One row: the commit of the warehouse that this copy equals. Only nodeledger sync may change it.';
comment on column {table}.warehouse is 'What the warehouse is known by.';
comment on column {table}.commit is 'The number of the commit.';
comment on column {table}.committed_at is 'When the warehouse made that commit.';
comment on column {table}.synced_at is 'When the copy last changed.';
comment on column {table}.state is 'Where the next run goes on from.'
