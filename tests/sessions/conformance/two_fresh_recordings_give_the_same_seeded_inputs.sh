# needs: harness python3
# time limit: 900
# Each of two machines has its own cache, temporary folder and order of Python's sets, and records for itself.
read -ra formats <<<"$(installed_formats)"
number=0
for machine in one another-with-a-longer-name; do
    mkdir -p $machine/sessionfs-harness $machine/temp
    find $HARNESS_CACHE/sessionfs-harness -mindepth 1 -maxdepth 1 -type d ! -name recordings \
        -exec ln -s -t $machine/sessionfs-harness {} +
    HOME=$REAL_HOME XDG_CACHE_HOME=$PWD/$machine TMPDIR=$PWD/$machine/temp PYTHONHASHSEED=$((++number)) \
        PYTHONPATH=$REPOSITORY/scripts python3 -B "$PARTS/seeded_inputs.py" "${formats[@]}" >$machine/inputs
    tree $machine/sessionfs-harness/recordings >$machine/recorded
done
has '^mutant [0-9]+-v4 tools ' one/inputs; has '^edit fork .format 4' one/inputs; has 'session.v4' one/recorded
diff one/inputs another*/inputs
diff one/recorded another*/recorded
