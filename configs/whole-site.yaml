# A whole host, without its large downloads. Put your site's address in place of example.org.
url: https://example.org/
name: whole-site
projects: ../projects
fetch_level: site

filters:                # the last match wins
  - exclude: '*/downloads/*'
  - include: '*/downloads/*.pdf'
  - exclude: 're:[?&](sort|print)='

limits:
  file_size: 200MB      # a larger file is skipped, and listed
  size: 5GB             # the run stops here with status 3; `harvest resume whole-site` goes on
