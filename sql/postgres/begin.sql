-- Starts a run's transaction in PostgreSQL, whatever defaults the role or the server has.
--
-- The state is read once the lock is held, so each statement must see the latest commit. A statement that waits for a
-- lock holds up every reader behind it, so it does not wait long. With keepalives, the server notices a client that has
-- vanished, and frees its lock.
begin isolation level read committed;
set local client_encoding = 'UTF8';
set local standard_conforming_strings = on;
set local timezone = 'UTC';
set local search_path = pg_catalog, pg_temp;
set local client_min_messages = error;
set local statement_timeout = 0;
set local idle_in_transaction_session_timeout = 0;
set local lock_timeout = '30s';
set local tcp_keepalives_idle = 30;
set local tcp_keepalives_interval = 10;
set local tcp_keepalives_count = 3;
set local jit = off
