-- One row per pool with nodes in the latest known state: how far its kubelets are from the API server.
--
-- pool: The pool, or unknown.
-- server_version: The API server's version, if known.
-- target_minor: The API server's minor version, else that of the cluster's newest kubelet.
-- nodes: Nodes, less the virtual ones.
-- on_target: Those of them whose kubelet has the target minor. NULL if no kubelet's version is known.
-- share_on_target: on_target over nodes, from 0 to 1.
-- oldest_kubelet: The pool's oldest kubelet.
-- newest_kubelet: The pool's newest kubelet.
-- skew_status: ok, at_limit (the server cannot move up), too_old, newer_than_server or unknown. A kubelet may be three minors behind, or two if it is before 1.25.
-- end_of_life: When the service's standard support for the oldest kubelet ends, from support_dates.
-- is_end_of_life: True if all support has ended, the extended one too. NULL if that is not known.
-- virtual_nodes: Fargate and virtual-kubelet nodes, which are in no other column.
-- is_stale: True if the cluster is stale.
-- status: The worst news: too_old, newer_than_server, end_of_life, extended_support, at_limit, unknown or ok.
-- service: Whose dates count: eks, gke, aks or upstream.
-- support: standard, extended (only for a cluster that is enrolled and pays for it) or ended. NULL if it is not known.
-- end_of_extended_support: When extended support ends, if that is known.
create view upgrade_progress as
with present as (
    select *, 0 as attributes, true as is_wanted from nodes
)

select
    cluster, pool, server_version, target_minor, nodes, on_target, share_on_target, oldest_kubelet, newest_kubelet,
    skew_status, end_of_life, is_end_of_life, virtual_nodes, is_stale, status, service, support, end_of_extended_support
from upgrades_of('present')
