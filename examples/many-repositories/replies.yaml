# What the mock provider answers in every repository.
Have vulnerabilities reported: |
  === EDIT SECURITY.md
  <<<<<<< SEARCH
  Report vulnerabilities to ops@example.com.
  =======
  Report vulnerabilities to security@example.com.
  >>>>>>> REPLACE
  === END
