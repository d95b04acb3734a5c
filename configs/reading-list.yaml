# A few pages, and each page that they link to on any host.
url:
  - https://example.org/bookmarks.html
  - https://example.net/links/
name: reading-list
projects: ../projects
fetch_level: web        # any link, so it needs a limit
depth: 1
limits:
  files: 5000

history:
  keep_versions: 3      # of each page, as later runs replace it
