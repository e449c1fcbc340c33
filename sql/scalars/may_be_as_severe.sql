-- True unless a severity is known to be below another, which may be NULL.
create macro may_be_as_severe(severity_name, lowest) as
severity_rank(severity_name) = 0 or severity_rank(severity_name) >= severity_rank(lowest)
