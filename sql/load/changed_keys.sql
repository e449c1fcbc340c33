-- One row per version that is in only one of two sets of rows: its key.
--
-- Rows are compared by their 64-bit hash, which keeps a year of images in little memory.
with hashed as not materialized (
    select {key}, hash({content}) as row_hash, -1 as weight from ({before})
    union all
    select {key}, hash({content}) as row_hash, 1 as weight from ({after})
),

differing as (
    select row_hash from hashed group by row_hash having sum(weight) <> 0
)

select {key} from hashed semi join differing using (row_hash)
