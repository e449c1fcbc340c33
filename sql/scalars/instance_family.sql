-- A machine type without its size, as commitments name it: m6i for m6i.xlarge, n2 for n2-standard-8, and Dds_v5 for
-- Standard_D4ds_v5. A type of another form is its own family.
create macro instance_family(machine_type) as
case
    when machine_type ilike 'standard\_%' escape '\' then regexp_replace(machine_type[10:], '\d+(-\d+)?', '')
    when regexp_matches(machine_type, '^[a-z]\d[a-z]*-[a-z]+($|-)') then split_part(machine_type, '-', 1)
    else regexp_replace(machine_type, '\.[^.]+$', '')
end
