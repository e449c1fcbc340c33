-- True if a condition with this status is a problem, false if it is not, and NULL for a type that only informs.
-- This is what nodeledger knows by itself: is_fault() adds the config's bad_conditions.
--
-- Most types name a fault, so True is bad. Their Unknown only repeats what Ready says of a silent node.
--
-- visibility: public
create macro is_bad_condition(condition_type, condition_status) as
case
    when condition_type = 'Ready' then condition_status is distinct from 'True'
    -- These are most of the other rows, and need none of the patterns.
    when condition_type in ('MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable')
        then condition_status is not distinct from 'True'
    when regexp_full_match(condition_type, 'SysctlChanged|Swap|EtcdIsVoter|Deprecated.*') then null
    when regexp_full_match(condition_type, '.*Not(Ready|Healthy)') then condition_status is not distinct from 'True'
    when regexp_full_match(condition_type, '.*(Ready|Healthy)|Sufficient.*|KubeletConfigOk|ConfigOK')
        then condition_status is not distinct from 'False'
    else condition_status is not distinct from 'True'
end
