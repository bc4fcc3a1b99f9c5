# For a work pool whose workers have wikimkg installed. `wikimkg deploy` needs neither this file nor a pool.
#   prefect deploy --prefect-file flows/prefect.yaml --name pool --pool YOUR_POOL
name: wikimkg

deployments:
  - name: pool
    entrypoint: flows/build_wikimkg.py:build_wikimkg
    concurrency_limit: 1  # one build at a time keeps to Wikimedia's pace
