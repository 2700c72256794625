(ulimit -v $((100 * 1024)); exits 2 sessionfs cat --threads 1 log.jsonl.zst); has 'allocate memory|out of memory' err
is "$(sessionfs cat log.jsonl.zst | wc -l)" $((100 * 128 * 1024))
