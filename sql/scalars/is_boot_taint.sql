-- Whether a taint with this key is known to keep pods off a node only until something on it has started.
create macro is_boot_taint(taint_key) as regexp_full_match(
    taint_key,
    'karpenter\.sh/unregistered|node\.cloudprovider\.kubernetes\.io/uninitialized|readiness\.k8s\.io/.+|.+/agent-not-ready'
    || '|(startup|ignore)-taint\.cluster-autoscaler\.kubernetes\.io/.+'
)
