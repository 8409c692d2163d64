// Serves the functions of a black-box suite's driver. black-box/blackbox/driver.py describes the protocol.
package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"syscall"
)

const (
	bytesKey          = "$bytes"
	callsDescriptor   = 3
	repliesDescriptor = 4
)

type reply map[string]any

func main() {
	syscall.CloseOnExec(callsDescriptor)
	syscall.CloseOnExec(repliesDescriptor)
	calls := json.NewDecoder(os.NewFile(callsDescriptor, "calls"))
	calls.UseNumber()
	replies := json.NewEncoder(os.NewFile(repliesDescriptor, "replies"))
	answer := reply{"value": nil}
	for {
		// A result that cannot be sent must not look like a refusal, so its text goes instead.
		if replies.Encode(answer) != nil {
			replies.Encode(reply{"value": fmt.Sprint(answer["value"])})
		}
		var request struct {
			Call      string
			Arguments []any
		}
		if calls.Decode(&request) != nil {
			return
		}
		function := reflect.ValueOf(functions[request.Call])
		answer = replyTo(function, argumentsFor(function.Type(), request.Arguments))
	}
}

// argumentsFor panics if the checks and the driver disagree. That ends the driver, and so is no refusal.
func argumentsFor(function reflect.Type, sent []any) []reflect.Value {
	if len(sent) != function.NumIn() {
		panic(fmt.Sprintf("%v was called with %d arguments", function, len(sent)))
	}
	arguments := make([]reflect.Value, len(sent))
	for index, value := range sent {
		text, _ := json.Marshal(withBytes(value))
		argument := reflect.New(function.In(index))
		if err := json.Unmarshal(text, argument.Interface()); err != nil {
			panic(err)
		}
		arguments[index] = argument.Elem()
	}
	return arguments
}

func replyTo(function reflect.Value, arguments []reflect.Value) (answer reply) {
	defer func() {
		if cause := recover(); cause != nil {
			answer = reply{"error": "panic", "message": fmt.Sprintf("%.1000v", cause)}
		}
	}()
	answer = reply{"value": nil}
	for _, result := range function.Call(arguments) {
		if result.Type() != reflect.TypeOf((*error)(nil)).Elem() {
			answer["value"] = withoutBytes(result)
		} else if !result.IsNil() {
			return reply{"error": "error", "message": fmt.Sprintf("%.1000v", result.Interface())}
		}
	}
	return answer
}

// withBytes turns the protocol's form of bytes into Go's, anywhere in a decoded value.
func withBytes(value any) any {
	switch value := value.(type) {
	case []any:
		for index := range value {
			value[index] = withBytes(value[index])
		}
	case map[string]any:
		if digits, isBytes := value[bytesKey].(string); isBytes {
			decoded, _ := hex.DecodeString(digits)
			return decoded
		}
		for key := range value {
			value[key] = withBytes(value[key])
		}
	}
	return value
}

// withoutBytes does the reverse, within slices and maps.
func withoutBytes(value reflect.Value) any {
	switch {
	case value.Kind() == reflect.Interface && !value.IsNil():
		return withoutBytes(value.Elem())
	case value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		return reply{bytesKey: hex.EncodeToString(value.Bytes())}
	case value.Kind() == reflect.Slice:
		items := make([]any, value.Len())
		for index := range items {
			items[index] = withoutBytes(value.Index(index))
		}
		return items
	case value.Kind() == reflect.Map:
		fields := reply{}
		for _, key := range value.MapKeys() {
			fields[fmt.Sprint(key.Interface())] = withoutBytes(value.MapIndex(key))
		}
		return fields
	}
	return value.Interface()
}
