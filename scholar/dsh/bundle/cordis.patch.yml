- insert:
    - id: dsh-scholar
      name: dsh-scholar
