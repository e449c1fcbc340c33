-- A Kubernetes quantity such as 16Gi or 250m in base units, as DECIMAL(38,9) rounded up. NULL if it does not fit or parse.
--
-- visibility: public
create macro quantity(quantity_text) as [
    -- The amount in billionths is digits * 10^shift. It is worked out in integers, since a DOUBLE would lose bytes.
    try((
        case
            when n.digits = 0 then 0
            when n.shift >= 0 then (n.digits::varchar || repeat('0', least(n.shift, 39)))::hugeint
            when n.shift < -38 then sign(n.digits)
            else sign(n.digits) * ((abs(n.digits) - 1) // ('1' || repeat('0', -n.shift))::hugeint + 1)
        end
    )::decimal(38, 0) * 0.000000001)::decimal(38, 9)
    for n in [
        {
            digits: try(
                (q.whole || rtrim(q.fraction, '0'))::hugeint
                * (1::hugeint << (10 * list_position(['', 'K', 'M', 'G', 'T', 'P', 'E'], q.two) - 10))
            ),
            shift: 9 - len(rtrim(q.fraction, '0')) + coalesce(
                try_cast(q.exponent as int),
                3 * list_position(['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'], q.ten) - 12
            )
        }
        for q in [regexp_extract(
            regexp_replace(quantity_text::varchar, '^([-+]?)(\.\d)', '\10\2'),
            '^([-+]?\d+)(?:\.(\d*))?(?:([KMGTPE])i|[eE]([-+]?\d{1,5})|([numkMGTPE]))?$',
            ['whole', 'fraction', 'two', 'exponent', 'ten']
        )]
    ]
    if n.digits is not null
][1]
