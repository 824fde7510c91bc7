# The stock server throttles its own task queues, which makes each activity take 90 ms.
history.transferProcessorMaxPollRPS: [{value: 1000}]
history.timerProcessorMaxPollRPS: [{value: 1000}]
system.enableActivityEagerExecution: [{value: true}]
matching.numTaskqueueReadPartitions: [{value: 1}]
matching.numTaskqueueWritePartitions: [{value: 1}]
# Otherwise the server reports to its makers.
frontend.enableServerVersionCheck: [{value: false}]
