-- One row per stored period that the new bill leaves with under a given share of its rows or of its cost.
select
    old.billing_account, old.billing_period, old.currency, old.row_count, old.cost,
    coalesce(sum(new.row_count) filter (new.currency = old.currency), 0) as new_rows,
    coalesce(sum(new.cost) filter (new.currency = old.currency), 0) as new_cost
from bills as old
join new_bills as new
    on ltrim(old.billing_account, '0') = ltrim(new.billing_account, '0') and old.billing_period = new.billing_period
group by all
having new_rows < $1 * old.row_count or (old.cost > 0 and new_cost < $1 * old.cost)
order by all
