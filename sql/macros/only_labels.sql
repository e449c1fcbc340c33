-- A map of labels with only the given keys, each NULL where there is no such label.
create macro only_labels(all_labels, label_keys) as
case when len(label_keys) > 0 then map(label_keys, [all_labels[label_key] for label_key in label_keys]) end
