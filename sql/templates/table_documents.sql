-- The macro T_documents, made for each kind that has none of its own in views/.
create macro {table}_documents(moment) as table
select cluster, name, {document} as document
from {table}_at(moment) as r
