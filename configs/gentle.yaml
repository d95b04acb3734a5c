# For a small or fragile server: one request at a time, with a pause, for an hour at most.
# Run it again to go on where it stopped.
url: https://example.org/
name: gentle
projects: ../projects
contact: you@example.org   # goes in the User-Agent, so that the site's owner can reach you

connections:
  per_host: 1
delay: 2s
timeout: 90s
limits:
  rate: 200kB/s
  time: 1h
