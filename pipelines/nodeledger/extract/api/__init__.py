"""Lists from API servers: logins, requests, deadlines and snapshots of many clusters."""
