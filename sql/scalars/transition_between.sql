-- A condition's own time for a change, if it lies between the snapshot that showed the change and the one before.
-- Otherwise NULL. Kubernetes cuts its times to whole seconds, so one may seem up to a second too early.
create macro transition_between(transition_at, before_at, shown_at) as
case
    when transition_at > before_at - to_seconds(1) and transition_at <= shown_at
        then greatest(transition_at, before_at + to_microseconds(1))
end
