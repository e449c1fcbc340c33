-- What a condition from one of the known detectors is about: gpu, hardware, kernel or runtime. NULL for any other.
--
-- The detectors are node-problem-detector, the monitors of EKS and AKS, and NVSentinel.
create macro detector_class(condition_type) as
case
    when condition_type in (
        'AcceleratedHardwareReady', 'GPUMissing', 'XIDErrors', 'GPUXIDErrors', 'NVLinkStatusInactive', 'SysLogsXIDError',
        'SysLogsSXIDError', 'SysLogsGPUFallenOff'
    ) or condition_type like 'Gpu%Watch' then 'gpu'
    when condition_type in (
        'CperHardwareErrorFatal', 'ReadonlyFilesystem', 'XfsShutdown', 'FilesystemCorruptionProblem', 'StorageReady',
        'NetworkingReady', 'IBLinkFlapping'
    ) then 'hardware'
    when condition_type in ('KernelDeadlock', 'FrequentUnregisterNetDevice', 'KernelReady') then 'kernel'
    when condition_type = 'ContainerRuntimeReady' then 'runtime'
end
