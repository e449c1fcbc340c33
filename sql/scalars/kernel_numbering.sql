-- The sequence that a kernel's build number belongs to, such as "6.8.0 aws" for 6.8.0-1021-aws. Build numbers compare
-- only within one sequence. NULL if the kernel has no build number.
create macro kernel_numbering(version_text) as [
    nullif(k.upstream, '') || ' ' || case
        -- In 5.14.0-427.13.1.el9_4, 427 is a branch that gets its own fixes.
        when k.rest like '.%.%' then k.build || ' ' || regexp_replace(k.flavour, '^el\d+([._].*)?$', '')
        when regexp_full_match(k.flavour, '(cloud-|rt-)?(amd64|arm64)') then 'debian'
        -- Debian released these series, and Ubuntu's generic kernel skipped them.
        when k.flavour = '' and k.upstream in ('4.9.0', '4.19.0', '5.10.0', '6.1.0') then 'debian'
        -- Ubuntu numbers each of its other flavours from 1000, so such a number does not say which.
        when k.upstream like '%.0' and len(k.build) < 4 and k.flavour in ('', 'generic') then 'generic'
        when k.flavour = 'generic' then 'mainline'
        else k.flavour
    end
    for k in [regexp_extract(
        -- The architecture, the page size and the release of an Ubuntu backport change no number.
        regexp_replace(lower(version_text::varchar), '\.(x86_64|aarch64|ppc64le|s390x).*|-64k$|~[\d.]+', '', 'g'),
        '(\d+\.\d+\.\d+)(?:\.\d+)*-(\d+)((?:\.\d+)*)\b[-.]?(\S*)',
        ['upstream', 'build', 'rest', 'flavour']
    )]
][1]
