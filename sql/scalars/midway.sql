-- The time halfway from one TIMESTAMPTZ to another.
create macro midway(earlier, later) as make_timestamptz((epoch_us(earlier) + epoch_us(later)) // 2)
