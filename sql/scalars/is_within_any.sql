-- Whether a time lies in any of a list of {since, until}, their ends included.
create macro is_within_any(moment, periods) as
len([each_period for each_period in periods if moment between each_period.since and each_period.until]) > 0
