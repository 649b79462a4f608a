package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keepup-kafka/keepup/internal/connect"
)

// usageError points to the help. It cuts the parser's echo of an unknown
// argument short at "=", as a mistyped -X may hold a password.
func usageError(cmd *cobra.Command, err error) error {
	message := err.Error()
	if _, invalidValue := errors.AsType[*pflag.InvalidValueError](err); !invalidValue {
		message, _, _ = strings.Cut(message, "=")
	}
	return fmt.Errorf("%s\nRun %s --help for its usage", message, cmd.CommandPath())
}

func oneGroup(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return usageError(cmd, fmt.Errorf("give one group, as in: %s shipping", cmd.CommandPath()))
	}
	return nil
}

// refuseStraySettings catches a client setting that lacks its -X. Taken for a
// group or a command, it would be printed back with its secret.
func refuseStraySettings(args []string) error {
	for i, arg := range args {
		if key, _, found := strings.Cut(arg, "="); found && connect.IsKey(key) && (i == 0 || !takesSetting.MatchString(args[i-1])) {
			return fmt.Errorf("%s is a client setting: put -X before each one", key)
		}
	}
	return nil
}

var takesSetting = regexp.MustCompile(`^(-[a-z]*X|--property)$`)
