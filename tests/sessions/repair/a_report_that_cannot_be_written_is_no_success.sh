add_log chat poisoned
exits 2 sh -c 'sessionfs repair --json >/dev/full'; has 'cannot write the output' err
has 'only the report is lost' err; sessionfs check
