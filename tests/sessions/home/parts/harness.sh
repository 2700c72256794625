# in_home [OPTION…]: runs the operations on stdin in the real harness, with its caches, and prints their values.
in_home() { harness home "$@" "$DSH_HOME" | jq -c .value; }

# begin [OPTION…]: the harness makes the session `chat` in the folder `work`, and runs a turn.
begin() {
    mkdir -p work
    in_home "$@" >answers <<EOF
{"op":"create","id":"chat","cwd":"$PWD/work"}
{"op":"turn","id":"chat","text":"Quince harvest"}
{"op":"close","id":"chat"}
EOF
    use chat
    export RECORD=$DSH_HOME/storages/session_projcache/sessions/chat.json
    test -f "$RECORD"
}

# shown FILTER [OPTION…]: that part of what a client is shown of `chat`.
shown() { echo '{"op":"projections","id":"chat"}' | in_home "${@:2}" | jq -r "$1"; }
