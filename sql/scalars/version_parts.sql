-- The first version in a text, taken apart: its numbers as in version_key, and the suffix after them, with that
-- suffix's word and number if it is like -rc.1 or -gke.1200. `stage` is 1, 2 or 3 for alpha, beta or rc, else 4.
create macro version_parts(version_text) as [
    {
        numbers: version_key(version_text),
        suffix: found.suffix,
        word: found.word,
        number: found.number,
        stage: coalesce(list_position(['alpha', 'beta', 'rc'], found.word), 4)
    }
    for found in [regexp_extract(
        lower(version_text::varchar),
        '(?:^|[^\w.])v?(?:\d+(?:\.\d+)+(?:-\d+(?:\.\d+)*\b)?|\d+\b)((?:[-+~.]?(k3s|rke2r|[a-z]+)\.?(\d*)\b)?\S*)',
        ['suffix', 'word', 'number']
    )]
][1]
