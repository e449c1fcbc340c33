-- True if a label's value meets a node selector requirement. NULL for an unknown operator.
create macro meets_requirement(label_value, operator_name, operands) as
case operator_name
    when 'In' then list_contains(operands, label_value)
    when 'NotIn' then not list_contains(operands, label_value)
    when 'Exists' then label_value is not null
    when 'DoesNotExist' then label_value is null
    when 'Gt' then try_cast(label_value as bigint) > try_cast(operands[1] as bigint)
    when 'Lt' then try_cast(label_value as bigint) < try_cast(operands[1] as bigint)
    when 'Gte' then try_cast(label_value as bigint) >= try_cast(operands[1] as bigint)
    when 'Lte' then try_cast(label_value as bigint) <= try_cast(operands[1] as bigint)
end
