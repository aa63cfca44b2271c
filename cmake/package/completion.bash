# shellcheck shell=bash
# Completes the subcommands and options that a program's --help lists, and
# otherwise file names. In zsh, run bashcompinit and then source this file.
_sluice() {
  local word=${COMP_WORDS[COMP_CWORD]} call=("${COMP_WORDS[0]}") choices
  if [[ ${call[0]##*/} == sluice ]]; then
    ((COMP_CWORD < 2)) || call+=("${COMP_WORDS[1]}")
    ((COMP_CWORD < 3)) || [[ ${call[1]} != sim ]] || call+=("${COMP_WORDS[2]}")
    # What follows -- is the program's own.
    [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
  fi
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    --nic) choices="embedded dedicated offload" ;;
    --evict) choices="auto lru lrc lerc distance" ;;
    --devices) choices="cpu opencl cuda mpi cpu,opencl cpu,cuda cpu,mpi" ;;
    sim) choices="nic cache" ;;
    *)
      if [[ $word == -* ]]; then
        choices=$("${call[@]}" --help 2>&1 | sed -nE 's/^ +(-[a-z],)?(--[a-z][a-z-]*).*/\2/p')
      elif [[ ${call[*]##*/} == sluice ]]; then
        choices=$("${call[@]}" --help | sed -nE '/^Subcommands/,/^$/s/^  ([a-z]+) .*/\1/p')
      fi
      ;;
  esac
  COMPREPLY=()
  local choice
  while read -r choice; do COMPREPLY+=("$choice"); done < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _sluice sluice sluiced sluice-nic sluice-testpmd
