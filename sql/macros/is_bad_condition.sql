-- True if a condition with this status is a problem, false if it is not, and NULL for a type that only informs.
--
-- Most types name a fault, so True is bad. Their Unknown only repeats what Ready says of a silent node.
create macro is_bad_condition(condition_type, condition_status) as
case
    when condition_type = 'Ready' then condition_status is distinct from 'True'
    when condition_type in ('SysctlChanged', 'Swap', 'EtcdIsVoter') or condition_type like 'Deprecated%' then null
    when (condition_type like '%Ready' and condition_type not like '%NotReady') or condition_type like '%Healthy'
        then condition_status is not distinct from 'False'
    else condition_status is not distinct from 'True'
end
