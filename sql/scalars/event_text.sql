-- An Event's message, and how often it happened if more than once.
create macro event_text(message, times) as nullif(concat_ws(' ', nullif(message, ''), '(' || nullif(times, 1) || ' times)'), '')
