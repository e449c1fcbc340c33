-- The class of fault that a condition is a signal of when it is bad. NULL if it is no such signal, as pressure is not.
create macro fault_class(condition_type) as
case when condition_type = 'Ready' then 'not_ready' else detector_class(condition_type) end
