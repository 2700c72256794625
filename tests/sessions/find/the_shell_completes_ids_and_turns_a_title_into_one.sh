# needs: jq zstd
source "$PARTS/logs.sh"
titled session-0c4a7e10 'Quince harvest'; titled chat Medlars; touch checklist
sessionfs manual made
offered() {
    bash -c 'source made/completions/sessionfs.bash
        COMP_WORDS=(sessionfs "$@") COMP_CWORD=$# COMP_TYPE=9
        _clap_complete_sessionfs sessionfs "${!#}" 2>/dev/null; echo "${COMPREPLY[*]}"' bash "$@" | paste -sd ' ' | tr '\v' ' '
}
is "$(offered sho)" show
is "$(offered show --tu)" --turns
is "$(offered show 0c)" 0c4a7e10
is "$(offered show session-)" session-0c4a7e10
is "$(offered check ch)" 'chat checklist'
is "$(offered undo quin)" 0c4a7e10
is "$(offered edit quin)" 0c4a7e10
mv $DSH_HOME elsewhere
is "$(offered show --root elsewhere medl)" chat
