-- Whether a message contains one regular expression and not another. A pattern that is NULL asks nothing.
create macro meets_patterns(message, matching, not_matching) as
(matching is null or regexp_matches(message, matching) is true) and regexp_matches(message, not_matching) is not true
