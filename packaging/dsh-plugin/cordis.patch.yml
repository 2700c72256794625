- insert:
    - id: sessionfs
      name: dsh-sessionfs
